<PAMDataset>
  <PAMRasterBand band="1">
    <Description>susceptibility level</Description>
    <CategoryNames>
      <Category />
      <Category>very low</Category>
      <Category>low</Category>
      <Category>moderate</Category>
      <Category>high</Category>
      <Category>very high</Category>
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
        <F>very low</F>
        <F>255</F>
        <F>250</F>
        <F>214</F>
        <F>0.0054</F>
        <F>very low: slope under 0.17°</F>
      </Row>
      <Row index="1">
        <F>2</F>
        <F>low</F>
        <F>252</F>
        <F>207</F>
        <F>116</F>
        <F>0.0027</F>
        <F>low: slope 0.17° to 0.42°</F>
      </Row>
      <Row index="2">
        <F>3</F>
        <F>moderate</F>
        <F>250</F>
        <F>146</F>
        <F>58</F>
        <F>0.504</F>
        <F>moderate: slope 0.42° to 1.7°, or liquefied to 0.5 m</F>
      </Row>
      <Row index="3">
        <F>4</F>
        <F>high</F>
        <F>208</F>
        <F>52</F>
        <F>35</F>
        <F>0.6354</F>
        <F>high: slope 1.7° to 5.09°, or liquefied to 2 m</F>
      </Row>
      <Row index="4">
        <F>5</F>
        <F>very high</F>
        <F>112</F>
        <F>8</F>
        <F>38</F>
        <F>0.2925</F>
        <F>very high: slope from 5.09°, or liquefied to 4 m</F>
      </Row>
    </GDALRasterAttributeTable>
  </PAMRasterBand>
</PAMDataset>