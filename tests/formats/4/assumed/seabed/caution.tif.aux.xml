<PAMDataset>
  <PAMRasterBand band="1">
    <Description>reason for caution</Description>
    <CategoryNames>
      <Category>none</Category>
      <Category>a factor is missing</Category>
      <Category>unlike any surveyed ground</Category>
      <Category>missing and unlike</Category>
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
      <Row index="0">
        <F>0</F>
        <F>none</F>
        <F>240</F>
        <F>240</F>
        <F>240</F>
        <F>1.44</F>
      </Row>
      <Row index="1">
        <F>1</F>
        <F>a factor is missing</F>
        <F>166</F>
        <F>219</F>
        <F>160</F>
        <F>0</F>
      </Row>
      <Row index="2">
        <F>2</F>
        <F>unlike any surveyed ground</F>
        <F>153</F>
        <F>112</F>
        <F>171</F>
        <F>0</F>
      </Row>
      <Row index="3">
        <F>3</F>
        <F>missing and unlike</F>
        <F>64</F>
        <F>0</F>
        <F>75</F>
        <F>0</F>
      </Row>
    </GDALRasterAttributeTable>
  </PAMRasterBand>
</PAMDataset>