<PAMDataset>
  <PAMRasterBand band="1">
    <Description>susceptibility level</Description>
    <CategoryNames>
      <Category />
      <Category>very low (relative)</Category>
      <Category>low (relative)</Category>
      <Category>moderate (relative)</Category>
      <Category>high (relative)</Category>
      <Category>very high (relative)</Category>
    </CategoryNames>
    <GDALRasterAttributeTable tableType="thematic">
      <FieldDefn index="0">
        <Name>Value</Name>
        <Type>0</Type>
        <Usage>5</Usage>
      </FieldDefn>
      <FieldDefn index="1">
        <Name>Name</Name>
        <Type>2</Type>
        <Usage>2</Usage>
      </FieldDefn>
      <FieldDefn index="2">
        <Name>Red</Name>
        <Type>0</Type>
        <Usage>6</Usage>
      </FieldDefn>
      <FieldDefn index="3">
        <Name>Green</Name>
        <Type>0</Type>
        <Usage>7</Usage>
      </FieldDefn>
      <FieldDefn index="4">
        <Name>Blue</Name>
        <Type>0</Type>
        <Usage>8</Usage>
      </FieldDefn>
      <FieldDefn index="5">
        <Name>Area_km2</Name>
        <Type>1</Type>
        <Usage>0</Usage>
      </FieldDefn>
      <FieldDefn index="6">
        <Name>Legend</Name>
        <Type>2</Type>
        <Usage>0</Usage>
      </FieldDefn>
      <Row index="0">
        <F>1</F>
        <F>very low (relative)</F>
        <F>255</F>
        <F>250</F>
        <F>214</F>
        <F>0.0148645</F>
        <F>very low (relative): relative to the area</F>
      </Row>
      <Row index="1">
        <F>2</F>
        <F>low (relative)</F>
        <F>252</F>
        <F>207</F>
        <F>116</F>
        <F>0.055742</F>
        <F>low (relative): relative to the area</F>
      </Row>
      <Row index="2">
        <F>3</F>
        <F>moderate (relative)</F>
        <F>250</F>
        <F>146</F>
        <F>58</F>
        <F>0.527691</F>
        <F>moderate (relative): relative to the area</F>
      </Row>
      <Row index="3">
        <F>4</F>
        <F>high (relative)</F>
        <F>208</F>
        <F>52</F>
        <F>35</F>
        <F>0.416207</F>
        <F>high (relative): relative to the area</F>
      </Row>
      <Row index="4">
        <F>5</F>
        <F>very high (relative)</F>
        <F>112</F>
        <F>8</F>
        <F>38</F>
        <F>0.471949</F>
        <F>very high (relative): relative to the area</F>
      </Row>
    </GDALRasterAttributeTable>
  </PAMRasterBand>
</PAMDataset>